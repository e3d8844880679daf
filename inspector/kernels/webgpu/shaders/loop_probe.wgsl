// Counts how many iterations of a loop the driver really runs.

@group(0) @binding(0) var<uniform> wanted: u32;
@group(0) @binding(1) var<storage, read_write> done: array<u32>;

@compute @workgroup_size(1)
fn main() {
    // Counting in memory keeps the compiler from solving the loop.
    for (var i = 0u; i < wanted; i++) { done[0] += 1u; }
}
