"""A tool's input schema, cut down to what a model needs in order to call it. Every listed byte is in its context."""

from typing import Any

# The server still checks the limits, and its error names the field. The tool's own description explains its fields.
_LIMITS = {"additionalProperties", "maxItems", "maxLength", "maximum", "minLength", "minimum", "pattern"}
_UNLISTED = {*_LIMITS, "$defs", "description", "title"}
_NULL = {"type": "null"}


def shortened(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """With references inlined, and with no empty defaults and no null for what can be left out."""
    choices = [each for each in schema.get("anyOf", []) if each != _NULL]
    own = {name: value for name, value in schema.items() if name not in _UNLISTED}
    if not own.get("default"):
        own.pop("default", None)
    if reference := own.pop("$ref", None):
        return shortened(definitions[reference.rpartition("/")[2]] | own, definitions)
    if len(choices) == 1:
        del own["anyOf"]
        return shortened(choices[0] | own, definitions)
    if choices:
        own["anyOf"] = [shortened(each, definitions) for each in choices]
    if "items" in own:
        own["items"] = shortened(own["items"], definitions)
    if "properties" in own:
        own["properties"] = {name: shortened(each, definitions) for name, each in own["properties"].items()}
    return own
