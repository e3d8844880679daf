"""The Python that opens a session, for the user to paste."""

from inspector.backends.runtime import OFF, Settings


def session_code(model: str, provider: str, settings: Settings, through_plugin: bool) -> str:
    lines = ["import onnxruntime as ort", *(["import onnxruntime_ep_webgpu as plugin"] if through_plugin else []), ""]
    lines.append("options = ort.SessionOptions()")
    if settings.level:
        name = "ORT_DISABLE_ALL" if settings.level == OFF else f"ORT_ENABLE_{settings.level.upper()}"
        lines.append(f"options.graph_optimization_level = ort.GraphOptimizationLevel.{name}")
    lines += [_option(key, value) for key, value in settings.options.items()]
    arguments, chosen = [model, "options"], dict(settings.provider_options)
    if through_plugin:
        lines += [
            'ort.register_execution_provider_library("webgpu", plugin.get_library_path())  # once in a process',
            "devices = [each for each in ort.get_ep_devices() if each.ep_name == plugin.get_ep_name()]",
            f"options.add_provider_for_devices(devices[:1], {chosen!r})",
        ]
    else:
        arguments.append(f"providers=[{(provider, chosen) if chosen else provider!r}]")
    if settings.disabled:
        arguments.append(f"disabled_optimizers={settings.disabled_by_list!r}")
    return "\n".join([*lines, f"session = ort.InferenceSession({', '.join(arguments)})"])


def _option(key: str, value: object) -> str:
    """A key without a dot is known to be an attribute of the options."""
    if "." in key:
        return f"options.add_session_config_entry({key!r}, {value!r})"
    if key in ("execution_mode", "execution_order"):
        return f"options.{key} = ort.{key.title().replace('_', '')}.{value}"
    return f"options.{key} = {value!r}"
