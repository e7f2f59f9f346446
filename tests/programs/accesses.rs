// Each function's comment lists the data that its instructions access, apart from the stack.
use std::hint::black_box;

pub struct Owner {
    pub name: [u8; 56],
    pub credit: i64,
}
pub struct Ticket {
    pub next: Option<Box<Ticket>>,
    pub owner: std::rc::Rc<Owner>,
}
pub struct Club {
    pub founded: u64,
    pub owners: Vec<Owner>,
}

// names: accesses::Owner.credit, accesses::Ticket.next, accesses::Ticket.owner
#[no_mangle]
pub fn follows_boxes_and_counted_pointers(mut ticket: &Ticket) -> i64 {
    let mut sum = 0;
    while let Some(next) = &ticket.next {
        sum += ticket.owner.credit;
        ticket = next;
    }
    sum
}

// names: accesses::Club.owners, accesses::Owner.credit
#[no_mangle]
pub fn indexes_a_vector(club: &Club, index: usize) -> i64 {
    club.owners.get(index).map_or(0, |owner| owner.credit)
}

// names: accesses::Owner.credit
#[no_mangle]
pub fn sweeps_a_slice(owners: &[Owner]) -> i64 {
    owners.iter().map(|owner| owner.credit).sum()
}

// names:
#[no_mangle]
pub fn leaves_what_follows_a_struct(club: &Club) -> u64 {
    unsafe { *(club as *const Club).add(1).cast::<u64>() }
}

fn main() {
    black_box([
        follows_boxes_and_counted_pointers as *const (),
        indexes_a_vector as *const (),
        sweeps_a_slice as *const (),
        leaves_what_follows_a_struct as *const (),
    ]);
}
