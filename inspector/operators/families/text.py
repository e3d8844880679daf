"""Operators on strings and tokens."""

from inspector.operators.operator import Operator, define

for _name in ("StringConcat", "StringSplit", "StringNormalizer", "RegexFullMatch"):
    define(Operator(_name, is_exact=True))
define(Operator("TfIdfVectorizer", sized_by="attributes"))
