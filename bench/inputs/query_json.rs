// Parses a document with the json crate, then looks all its keys up the given number of times.
fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let text = std::fs::read_to_string(&arguments[1]).unwrap();
    let mut total = 0;
    for _ in 0..arguments[2].parse().unwrap() {
        let document = json::parse(&text).unwrap();
        for (key, _) in document.entries() {
            let user = &document[document[key]["friend"].as_str().unwrap()];
            total += user["scores"].members().filter_map(|each| each.as_u64()).sum::<u64>();
        }
    }
    println!("{total}");
}
