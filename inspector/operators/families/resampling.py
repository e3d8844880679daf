"""Operators on images and signals."""

from inspector.operators.operator import LATER_INPUTS, Operator, define

define(Operator("Resize", sizes=LATER_INPUTS, sized_by="values"), Operator("STFT"))

for _name in ("Upsample", "MaxUnpool", "Col2Im", "AffineGrid"):
    define(Operator(_name, sized_by="values"))
for _name in ("DFT", "MelWeightMatrix", "BlackmanWindow", "HammingWindow", "HannWindow"):
    define(Operator(_name, sized_by="values"))
