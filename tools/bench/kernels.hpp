// The launches in kernels.cu, for the program in kernels.cc. Each waits for its kernel to finish.
#pragma once

constexpr int block_size = 256;
constexpr int tile = 16;

/// Managed memory, which lasts as long as the process.
float* allocate_floats(int count);

void launch_empty();
void launch_add(const float* a, const float* b, float* sum, int n);
void launch_grid_stride_add(const float* a, const float* b, float* sum, int n);
/// The matrices are n by n, and n is a multiple of `tile`.
void launch_tiled_product(const float* a, const float* b, float* product, int n);
/// The two reductions write one sum for each block.
void launch_tree_sum(const float* values, float* sums, int n);
void launch_shuffle_sum(const float* values, float* sums, int n);
