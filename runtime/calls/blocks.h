// The blocks that are allocated during one sequence. They show who holds an object, and when it is
// gone, so that no rule has to say so.
#pragma once
#include "../runtime.h"

enum { FW_NO_BLOCK = UINT32_MAX };
enum { FW_LONGEST_PREFIX = 16 }; // that a library's own allocator puts before what it hands out

void fw_begin_blocks(void);
void fw_end_blocks(void);
void fw_note_allocation(const volatile void *start, size_t size) LINKED_AS("note_allocation");
// Returns its size; 0 if it is not known.
size_t fw_note_release(const volatile void *start) LINKED_AS("note_release");

// Blocks are numbered in the order of their allocation.
uint32_t fw_block_count(void);
uint32_t fw_block_around(const void *address);
bool fw_block_is_live(uint32_t block);
const void *fw_block_start(uint32_t block);

// Whether pointers lead from any of these blocks to `block`, or to `address` in it. With
// FW_NO_BLOCK, whether they lead to any block at all.
bool fw_blocks_reach(const uint32_t *roots, uint32_t root_count, uint32_t block,
                     const void *address);
uint64_t fw_block_digest(uint32_t block);
