// The output alternates a run of `a` with a run of `b`.

fn concat(i: u32) -> Wide {
    let outer = i / (params.a_run + params.b_run);
    let within = i % (params.a_run + params.b_run);
    if within < params.a_run { return a(outer * params.a_run + within); }
    return b(outer * params.b_run + within - params.a_run);
}
