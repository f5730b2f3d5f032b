public class Sample {
    static int made;
    int size;
    long[] cells = new long[4];

    static int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
    static int quotient(int a, int b) {
        try { return a / b; } catch (ArithmeticException e) { return -1; }
    }
    static long mix(long x, int n) {
        for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7) ^ (byte) i;
        return x;
    }
    static int days(int month) {
        switch (month) { case 2: return 28; case 4: case 6: case 9: case 11: return 30; default: return 31; }
    }
    static int round(double x) { return x < 0 ? (int) (x - 0.5) : (int) (x + 0.5); }

    synchronized String describe(Object other) {
        made++;
        cells[size++] = other instanceof Sample ? ((Sample) other).size : -1;
        if (size > 3) throw new IllegalStateException("full\n");
        Runnable reset = () -> size = 0;
        reset.run();
        return "size " + size;
    }
}
