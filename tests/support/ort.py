"""The installed ONNX Runtime, as the outside judge."""

import onnx
import onnxruntime


def session(model, save_to=None, level="ORT_DISABLE_ALL", config=(), disabled=()):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if save_to:
        options.optimized_model_filepath = str(save_to)
    for key in config:
        options.add_session_config_entry(key, "1")
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"], disabled_optimizers=set(disabled))


def run(model, inputs):
    running = session(model)
    return dict(zip([output.name for output in running.get_outputs()], running.run(None, inputs)))
