"""Other tools under our stepper: any two models, a user's pass, and the installed ONNX Runtime."""
