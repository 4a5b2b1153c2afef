// The sums tuned for a GPU, which reaches memory speed when neighbouring work-items read
// neighbouring words and each has many reads in flight. Limited by memory.
//
// A tree is summed by a team of TEAM work-items, each taking every TEAMth apple, and their partial
// sums meet in local memory. A team works on BATCH trees at once, for more reads in flight. The
// host defines TEAM, BATCH, GROUP, GROUP_TREES (a group's share of the trees), and the same names
// as for sum_plain.cl. Here `apple` counts only the apples that are touched.

// Clang warns when it cannot unroll a loop as a pragma asks. That is harmless in these kernels.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define TEAMS (GROUP / TEAM)

// In SoA, the words from one touched apple of a tree to its next.
#define PITCH ((size_t)(TREES * STEP))

// In AoS a tree's apples are adjacent, so neighbouring work-items form a team.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
sum_aos(global const uint *restrict orchard, global uint *restrict totals)
{
    // An odd pitch keeps the rows in different banks.
    local uint partial[BATCH * TEAMS][TEAM | 1];
    uint team = get_local_id(0) / TEAM, member = get_local_id(0) % TEAM;
    size_t first = get_group_id(0) * GROUP_TREES;

    // A team whose tree would lie past the end reads the last tree again, which keeps branches out
    // of the loop.
    global const uint *apples[BATCH];
    uint sums[BATCH] = {0};
#pragma unroll
    for (int i = 0; i < BATCH; i++)
        apples[i] = orchard + min(first + i * TEAMS + team, (size_t)TREES - 1) * APPLES;
#pragma unroll 8
    for (size_t apple = 0; apple < TOUCH; apple += TEAM) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            sums[i] += apple + member < TOUCH ? apples[i][(apple + member) * STEP] : 0;
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++)
        partial[i * TEAMS + team][member] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint tree = get_local_id(0); tree < BATCH * TEAMS && first + tree < TREES; tree += GROUP) {
        uint total = 0;
        for (uint i = 0; i < TEAM; i++)
            total += partial[tree][i];
        totals[first + tree] = total;
    }
}

// The SoA sum for trees with few apples. All that the plain SoA kernel lacks there is reads in
// flight, so each work-item takes BATCH trees. TEAM is 1.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
sum_soa_short(global const uint *restrict orchard, global uint *restrict totals)
{
    size_t first = get_group_id(0) * GROUP_TREES + get_local_id(0);
    uint sums[BATCH] = {0};
#pragma unroll 8
    for (size_t apple = 0; apple < TOUCH; apple++) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            sums[i] += orchard[apple * PITCH + min(first + i * GROUP, (size_t)TREES - 1)];
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++)
        if (first + i * GROUP < TREES)
            totals[first + i * GROUP] = sums[i];
}

// The SoA sum for trees with many apples, where reads must also be wide and aligned: each is a
// uint4 of four trees. When PITCH is no multiple of 4, a row starts up to 3 words into a uint4.
// TEAM is a multiple of 4, so that offset is the same in all the rows that one member of a team
// reads. The member reads aligned vectors regardless, the offset is undone in local memory, and
// each group leaves its last four trees to the next group.
#define WORDS ((size_t)(TREES * APPLES))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
sum_soa(global const uint *restrict orchard, global uint *restrict totals)
{
    local uint4 partial[TEAM][TEAMS];
    uint team = get_local_id(0) % TEAMS, member = get_local_id(0) / TEAMS;
    size_t first = get_group_id(0) * GROUP_TREES;

    uint4 sums = 0;
    size_t word = (member * PITCH + first) / 4 * 4 + 4 * team;
    if (first + 4 * TEAMS <= TREES) {
#pragma unroll 4
        for (size_t apple = member; apple < TOUCH; apple += TEAM, word += TEAM * PITCH)
            sums += *(global const uint4 *)(orchard + word);
    } else if (first + 4 * team < TREES + 4) {
        // In the last group, a vector may reach past the end of the orchard.
#pragma unroll 4
        for (size_t apple = member; apple < TOUCH; apple += TEAM, word += TEAM * PITCH)
            sums += (uint4)(orchard[min(word, WORDS - 1)], orchard[min(word + 1, WORDS - 1)],
                            orchard[min(word + 2, WORDS - 1)], orchard[min(word + 3, WORDS - 1)]);
    }
    partial[member][team] = sums;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint tree = get_local_id(0); tree < GROUP_TREES && first + tree < TREES; tree += GROUP) {
        uint total = 0;
        for (uint i = 0; i < TEAM; i++)
            total += ((local const uint *)partial[i])[tree + i * (PITCH % 4) % 4];
        totals[first + tree] = total;
    }
}
