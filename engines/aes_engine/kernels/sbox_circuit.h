// The S-box as 115 logic gates, which work on every bit of a Word at once.
//
// The circuit is Joan Boyar's and René Peralta's, from "A new combinational logic minimization
// technique with applications to cryptology" (2010). The wires keep the paper's numbers, so that
// the code can be checked against the paper. The circuit inverts a byte by way of the smaller field
// GF(2^4).

// Applies the S-box to eight Words, one for each bit of a byte. `bits[0]` holds the lowest bits.
INLINE void substitute_forwards(Word *bits)
{
    Word x0 = bits[7], x1 = bits[6], x2 = bits[5], x3 = bits[4];
    Word x4 = bits[3], x5 = bits[2], x6 = bits[1], x7 = bits[0];

    // Change to a basis in which a byte is two elements of the smaller field.
    Word y8 = x0 ^ x5, y9 = x0 ^ x3, y13 = x0 ^ x6, y14 = x3 ^ x5, y12 = y13 ^ y14;
    Word t0 = x1 ^ x2, y1 = t0 ^ x7, y2 = y1 ^ x0, y4 = y1 ^ x3, y5 = y1 ^ x6, y3 = y5 ^ y8;
    Word t1 = x4 ^ y12, y15 = t1 ^ x5, y20 = t1 ^ x1, y6 = y15 ^ x7, y10 = y15 ^ t0;
    Word y11 = y20 ^ y9, y7 = x7 ^ y11, y16 = t0 ^ y11, y17 = y10 ^ y11;
    Word y18 = x0 ^ y16, y19 = y10 ^ y8, y21 = y13 ^ y16;

    // Multiply the byte's two halves, to get the one element of GF(2^4) that has to be inverted.
    Word t2 = y12 & y15, t7 = y13 & y16, t12 = y9 & y11;
    Word t14 = (y14 & y17) ^ t12, t16 = (y8 & y10) ^ t12;
    Word t21 = (y3 & y6) ^ t2 ^ t14 ^ y20, t22 = (y4 & x7) ^ t2 ^ t16 ^ y19;
    Word t23 = (y5 & y1) ^ t7 ^ t14 ^ y21, t24 = (y2 & y7) ^ t7 ^ t16 ^ y18;

    // Invert that element of GF(2^4).
    Word t25 = t21 ^ t22, t26 = t21 & t23, t27 = t24 ^ t26;
    Word t29 = (t25 & t27) ^ t22, t33 = ((t22 ^ t26) & (t23 ^ t24)) ^ t24;
    Word t36 = t24 & (t27 ^ t33), t37 = t36 ^ t23 ^ t33, t40 = t25 ^ (t29 & (t27 ^ t36));

    // Multiply each half of the byte by the inverted element.
    Word t41 = t40 ^ t37, t42 = t29 ^ t33, t43 = t29 ^ t40, t44 = t33 ^ t37, t45 = t42 ^ t41;
    Word z0 = t44 & y15, z1 = t37 & y6, z2 = t33 & x7, z3 = t43 & y16, z4 = t40 & y1;
    Word z5 = t29 & y7, z6 = t42 & y11, z7 = t45 & y17, z8 = t41 & y10;
    Word z9 = t44 & y12, z10 = t37 & y3, z11 = t33 & y4, z12 = t43 & y13, z13 = t40 & y5;
    Word z14 = t29 & y2, z15 = t42 & y9, z16 = t45 & y14, z17 = t41 & y8;

    // Change the basis back, and apply the S-box's affine map in the same step.
    Word t46 = z15 ^ z16, t48 = z5 ^ z13, t53 = z0 ^ z3, t57 = z2 ^ z12 ^ t53;
    Word t58 = z4 ^ t46, t59 = z3 ^ z6 ^ z7, t62 = z7 ^ z8 ^ t58, t63 = z9 ^ z10 ^ t58;
    Word t64 = z4 ^ t59, t65 = z14 ^ t57 ^ t62, t66 = z1 ^ t63;
    bits[7] = t59 ^ t63;
    bits[6] = ~(t64 ^ t53 ^ t66);
    bits[5] = ~(z16 ^ z17 ^ t64 ^ t65);
    bits[4] = t53 ^ t66;
    bits[3] = z2 ^ z5 ^ t66;
    bits[2] = z10 ^ z11 ^ t65;
    bits[1] = ~(z12 ^ t48 ^ t62);
    bits[0] = ~(t48 ^ t46 ^ t57);
}

INLINE void undo_affine_map(Word *bits)
{
    Word old[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        old[i] = bits[i];
#pragma unroll
    for (int i = 0; i < 8; i++)
        bits[i] = old[(i + 2) % 8] ^ old[(i + 5) % 8] ^ old[(i + 7) % 8];
    bits[0] = ~bits[0];
    bits[2] = ~bits[2];
}

// The S-box of either direction. Inversion in GF(2^8) is its own inverse, so the forward circuit
// also serves decryption if the affine map is undone before and after it.
INLINE void substitute_bits(Word *bits)
{
    if (INVERSE)
        undo_affine_map(bits);
    substitute_forwards(bits);
    if (INVERSE)
        undo_affine_map(bits);
}
