// The element `back` places earlier along the axis, or else the identity. `back` wraps around to look ahead.

fn earlier(i: u32) -> A {
    if i / params.inner % params.length - params.back >= params.length { return identity(0u); }
    return a(i - params.back * params.inner);
}
