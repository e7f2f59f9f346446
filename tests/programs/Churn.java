// Makes a JVM compile, collect, deoptimise, and catch null pointers by their faults, in two threads.
import java.util.ArrayDeque;

public class Churn {
    private static long churn(int rounds) {
        ArrayDeque<int[]> live = new ArrayDeque<>();
        long sum = 0;

        for (int i = 0; i < rounds; i++) {
            live.add(new int[] {i, i % 7, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
            int[] row = i % 50000 == 49999 ? null : live.peek();
            try {
                sum += row[0] / (row[1] + 1);
            } catch (NullPointerException expected) {
                sum++;
            }
            if (live.size() > 1000) {
                live.remove();
            }
        }
        return sum;
    }

    public static void main(String[] args) throws InterruptedException {
        Thread other = new Thread(() -> System.out.println(churn(500000)));

        other.start();
        long sum = churn(1000000);
        other.join();
        System.out.println(sum);
    }
}
