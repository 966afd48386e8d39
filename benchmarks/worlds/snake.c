/* snake.py by hand, for a tanh 11-16-3 net: a ring for the body, a grid for what is blocked. */
#include <stdint.h>
#include <string.h>

enum { SIZE = 10, STARVE = 100, WIDE = SIZE + 2, INPUTS = 11, HIDDEN = 16, OUTPUTS = 3 };
typedef float row __attribute__((vector_size(4 * HIDDEN)));
typedef int32_t mask __attribute__((vector_size(4 * HIDDEN)));
typedef struct { unsigned __int128 state, increment; int64_t half; } pcg;

/* As np.random.default_rng's integers(SIZE), so that both sides play the same games. */
static int below_size(pcg *g) {
    for (;;) {
        uint64_t bits = (uint64_t)g->half;
        if (g->half < 0) {
            g->state = g->state * ((unsigned __int128)2549297995355413924u << 64 | 4865540595714422341u)
                       + g->increment;
            uint64_t folded = (uint64_t)(g->state >> 64) ^ (uint64_t)g->state, turn = g->state >> 122;
            bits = folded >> turn | folded << (-turn & 63);
            g->half = bits >> 32;
        } else {
            g->half = -1;
        }
        uint64_t scaled = (uint64_t)(uint32_t)bits * SIZE;
        if ((uint32_t)scaled >= -(uint32_t)SIZE % SIZE) return scaled >> 32;
    }
}

static int place_apple(const char *blocked, pcg *g) {
    for (;;) {
        int x = below_size(g), cell = (below_size(g) + 1) * WIDE + x + 1;
        if (!blocked[cell]) return cell;
    }
}

static inline row pick(mask yes, row a, row b) { return (row)((yes & (mask)a) | (~yes & (mask)b)); }

static inline row quick_tanh(row x) {
    row end = (row){0} + 7.863276f;
    x = pick(x > end, end, pick(x < -end, -end, x));
    row s = x * x;
    return x * (1 + s * (0.129303575f + s * (0.0029558111f + s * 1.14751501e-05f)))
           / (1 + s * (0.462636113f + s * (0.0238357987f + s * (0.000239315399f + s * 2.47324408e-07f))));
}

static int episode(const float *weights, pcg g, int64_t *steps) {
    static const int ways[4] = {-WIDE, 1, WIDE, -1};
    row first[INPUTS + 1], second[OUTPUTS];
    const float *last = weights + HIDDEN * (INPUTS + 1);
    for (int n = 0; n < HIDDEN; n++) {
        for (int i = 0; i <= INPUTS; i++) first[i][n] = weights[n * (INPUTS + 1) + i];
        for (int o = 0; o < OUTPUTS; o++) second[o][n] = last[o * (HIDDEN + 1) + n];
    }
    char blocked[WIDE * WIDE];
    memset(blocked, 1, sizeof blocked);
    for (int y = 1; y <= SIZE; y++) memset(blocked + y * WIDE + 1, 0, SIZE);
    uint8_t body[256], tail = 0, head = 2;
    for (int n = 0; n < 3; n++) blocked[body[n] = 6 * WIDE + 4 + n] = 1;
    int heading = 1, apple = place_apple(blocked, &g), apples = 0;
    for (int hunger = 0; hunger < STARVE;) {
        int at = body[head], x = at % WIDE, y = at / WIDE, ax = apple % WIDE, ay = apple / WIDE;
        row sum = first[INPUTS] + first[3 + heading], more = first[7] * (float)(ay < y);
        for (int turn = 0; turn < 3; turn++) sum += first[turn] * (float)blocked[at + ways[(heading + turn + 3) & 3]];
        more += first[8] * (float)(ax > x) + first[9] * (float)(ay > y) + first[10] * (float)(ax < x);
        row fired = quick_tanh(sum + more);
        float top = 0;
        int move = 0;
        for (int o = 0; o < OUTPUTS; o++) {
            row terms = second[o] * fired;
            float out = last[o * (HIDDEN + 1) + HIDDEN];
            for (int n = 0; n < HIDDEN; n++) out += terms[n];
            if (o == 0 || out > top) top = out, move = o;
        }
        ++*steps;
        heading = (heading + move + 3) & 3;
        at += ways[heading];
        if (blocked[at]) break;
        blocked[body[++head] = at] = 1;
        if (at == apple) {
            hunger = 0;
            if (++apples + 3 == SIZE * SIZE) break;
            apple = place_apple(blocked, &g);
        } else {
            blocked[body[tail++]] = 0;
            hunger++;
        }
    }
    return apples;
}

/* Each net on each seed. Returns the number of steps. */
int64_t play(const float *weights, int64_t nets, const uint64_t *states, int64_t seeds, double *scores) {
    int64_t steps = 0;
    for (int64_t job = 0; job < nets * seeds; job++) {
        pcg g = {.half = -1};
        memcpy(&g, states + 4 * (job % seeds), 32);
        scores[job] = episode(weights + job / seeds * (HIDDEN * (INPUTS + 1) + OUTPUTS * (HIDDEN + 1)), g, &steps);
    }
    return steps;
}
