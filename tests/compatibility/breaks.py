"""Which differences between two surfaces break a program that was written for the older."""

CEILINGS = ("maxLength", "maxItems", "maxProperties", "maximum", "exclusiveMaximum")
FLOORS = ("minLength", "minItems", "minProperties", "minimum", "exclusiveMinimum")
DEMANDS = ("pattern", "format", "multipleOf", "uniqueItems", "allOf", "not", "prefixItems", "patternProperties")


def breaks(old, new):
    found = []
    for name, was in old.items():
        if name.startswith("#"):
            continue
        if (now := new.get(name)) is None:
            found.append(f"{name}: is gone")
            continue
        if was.get("name") != now.get("name"):
            found.append(f"{name}: its operationId has changed")
        found += [f"{name}: no longer serves {role}" for role in was.get("roles", ()) if role not in now["roles"]]
        found += _Comparison(old, new, sent=True).of(was["takes"], now["takes"], f"{name}: request")
        for status, reply in was.get("gives", {}).items():
            if status in now["gives"]:
                found += _Comparison(old, new, sent=False).of(reply, now["gives"][status], f"{name}: {status}")
            else:
                found.append(f"{name}: no longer answers {status}")
    return found


class _Comparison:
    """What is `sent` must be taken in every form that it was. What comes back must have no form that it lacked."""

    def __init__(self, old, new, *, sent):
        self.old, self.new, self.sent, self.inside = old, new, sent, set()

    def of(self, was, now, where):
        # A schema can hold itself.
        if (pair := (id(was), id(now))) in self.inside:
            return []
        self.inside.add(pair)
        olds, news, found = _forms(was, self.old), _forms(now, self.new), []
        for form in olds if self.sent else news:
            pairs = [(form, each) for each in news] if self.sent else [(each, form) for each in olds]
            found += min(
                (list(self._one(*each, where)) for each in pairs if self._alike(*each)),
                key=len,
                default=[f"{where} {'no longer takes' if self.sent else 'may now be'} {form.get('type', 'any value')}"],
            )
        if self.sent and isinstance(was, dict) and "default" in was and was["default"] != now.get("default"):
            found.append(f"{where} has another default")
        self.inside.remove(pair)
        return found

    def _alike(self, was, now):
        narrow, wide = (was, now) if self.sent else (now, was)
        kinds = narrow.get("type"), wide.get("type")
        return kinds[1] in (None, kinds[0]) or kinds == ("integer", "number")

    def _one(self, was, now, where):
        before, after = _values(was), _values(now)
        if after is not None and (before is not None or self.sent):
            yield from (f"{where} has lost the value {each}" for each in before or ["(any)"] if each not in after)
        yield from self._narrowed(was, now, where) if self.sent else self._loosened(was, now, where)
        for name, field in was.get("properties", {}).items():
            if name in now.get("properties", {}):
                yield from self.of(field, now["properties"][name], f"{where}.{name}")
            else:
                yield f"{where}.{name} is gone"
        for word in ("items", "additionalProperties", "propertyNames"):
            if (word in was or word in now) and (self.sent or was.get(word, False) is not False):
                yield from self.of(was.get(word, True), now.get(word, True), f"{where}[]")

    def _narrowed(self, was, now, where):
        for name in sorted(set(now.get("required", ())) - set(was.get("required", ()))):
            yield f"{where}.{name} is now required"
        for word in now.keys() & {*CEILINGS, *FLOORS, *DEMANDS}:
            if word not in was or not _is_as_wide(word, was[word], now[word]):
                yield f"{where} has a narrower {word}"

    def _loosened(self, was, now, where):
        for name in sorted(set(was.get("required", ())) - set(now.get("required", ()))):
            yield f"{where}.{name} may now be missing"
        if "format" in was and was["format"] != now.get("format"):
            yield f"{where} has another format"


def _is_as_wide(word, was, now):
    return now >= was if word in CEILINGS else now <= was if word in FLOORS else now == was


_EVERY_TYPE = [{"type": kind} for kind in ("object", "string", "number", "boolean", "null")]
_EVERY_TYPE.append({"type": "array", "items": {}})


def _forms(schema, surface):
    if isinstance(schema, bool):
        return [{}] if schema else []
    if "$ref" in schema:
        return _forms(surface[schema["$ref"]], surface)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if all(choice in choices for choice in _EVERY_TYPE):
            return [{}]
        beside = {word: value for word, value in schema.items() if word not in ("anyOf", "oneOf")}
        return [form | beside for choice in choices for form in _forms(choice, surface)]
    kinds = schema.get("type")
    return [schema | {"type": kind} for kind in kinds] if isinstance(kinds, list) else [schema]


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")
