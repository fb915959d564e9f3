double times(double a, double b) { return a * b; }
