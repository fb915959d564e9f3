/* The corpus programs do not free their arrays. */
const char *__asan_default_options(void) { return "detect_leaks=0"; }
