// To rebuild: javac --release 8 Foo.java && jar cfM app.jar Foo.class
class Foo {
    static int gcd(int a, int b) {
        return b == 0 ? a : gcd(b, a % b);
    }

    static int bar(int n) {
        return gcd(n, 12);
    }

    static int sum(int[] values) {
        int total = 0;
        for (int value : values) total += value;
        return total;
    }
}
