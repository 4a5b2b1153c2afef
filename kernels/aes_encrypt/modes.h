// ECB and CTR around a block cipher. The rung that includes this file provides TABLE_WORDS,
// table_word() and cipher().
//
// A work-group fills its table once and then walks over many blocks, so filling costs little.
// Neighbouring work-items take neighbouring blocks, which a GPU merges into wide transfers.

kernel void aes(global const uint4 *input, global uint4 *output, ulong blocks, ulong2 counter,
                constant uint4 *keys, global const uchar *sbox)
{
    local uint table[TABLE_WORDS];
    for (uint i = get_local_id(0); i < TABLE_WORDS; i += get_local_size(0))
        table[i] = table_word(i, sbox);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (ulong block = get_global_id(0); block < blocks; block += get_global_size(0)) {
        if (CTR)
            output[block] = input[block] ^ cipher(counter_block(counter, block), keys, table);
        else
            output[block] = cipher(input[block], keys, table);
    }
}
