"""Models that grow in one respect, and on which the passes take a step or refuse one for each unit of size."""


def _model(body, inputs="float[1] x", outputs="float[?] y"):
    return f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => ({outputs}) {{ {body} }}'


def _each(pattern, size, separator=" "):
    return separator.join(pattern.format(i=i, next=i + 1) for i in range(size))


def _concat(size, result="y"):
    return f" {result} = Concat<axis=0>({_each('t{i}', size, ',')})"


def duplicates(size):
    return _model(_each("t{i} = Neg(x)", size) + _concat(size))


def constants(size):
    return _model(_each("t{i} = Constant<value=float[1] {{1}}>()", size) + f" y = Sum(x,{_each('t{i}', size, ',')})")


def round_trips(size):
    chain = "x{next} = Neg(x{i}) d{i} = Cast<to=11>(x{i}) t{i} = Cast<to=1>(d{i})"
    return _model(_each(chain, size) + _concat(size), "float[1] x0")


def cast_chains(size):
    chain = "x{next} = Neg(x{i}) f{i} = Cast<to=1>(x{i}) t{i} = Cast<to=11>(f{i})"
    return _model(_each(chain, size) + _concat(size), "float16[1] x0", "double[?] y")


def halves(size):
    """On the CPU each node is widened, the Sum too, and the Casts between them then cancel."""
    body = _each("x{next} = Sin(x{i}) t{i} = Cos(x{i})", size) + f" y = Sum({_each('t{i}', size, ',')})"
    return _model(body, "float16[1] x0", "float16[1] y")


def inside_an_if(size):
    then = f"a () => (float[?] p) {{ {_each('t{i} = Neg(x)', size)} {_concat(size, 'p')} }}"
    other = "b () => (float[?] q) { q = Abs(x) }"
    return _model(f"y = If<then_branch={then}, else_branch={other}>(c)", "float[1] x, bool c")


def outputs(size):
    return _model(_each("t{i} = Neg(x) y{i} = Abs(t{i})", size), outputs=_each("float[1] y{i}", size, ","))
