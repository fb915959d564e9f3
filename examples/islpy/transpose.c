/* A nest for tile.py to tile. docs/jscop.md has the commands. */
#include <stdio.h>

enum { SIDE = 1000 };
static float in[SIDE * SIDE], out[SIDE * SIDE];

__attribute__((noinline)) void transpose(int n, float to[n][n], float from[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i][j] = from[j][i];
}

int main(void) {
  for (int i = 0; i < SIDE * SIDE; i++)
    in[i] = i;
  transpose(SIDE, (void *)out, (void *)in);
  int wrong = 0;
  for (int i = 0; i < SIDE * SIDE; i++)
    wrong += out[i] != in[i % SIDE * SIDE + i / SIDE];
  printf("%d cells are wrong\n", wrong);
  return wrong != 0;
}
