"""The client's public names and signatures, as an outline in Python that griffe compares."""

from pathlib import Path

import griffe

MODULES = ("casekeep_client", "casekeep_client.langgraph")
# The client's own wiring, which has no underscore because its modules share it.
INTERNAL = {"desk", "transport"}
PROTOCOLS = {"__init__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__", "__getitem__"}


def outline(folder):
    package = griffe.load(MODULES[0], search_paths=[folder], allow_inspection=False)
    lines = []
    for path in MODULES:
        module = package.modules_collection[path]
        exported = [line for name in sorted(map(str, module.exports)) for line in _lines(module[name].final_target)]
        lines += [f"class {path.replace('.', '_')}:", *_indented(exported)]
    return "\n".join(lines) + "\n"


def breaks(old, new):
    was, now = (griffe.visit("client", Path("client.py"), code) for code in (old, new))
    found = [f"{each.obj.path}: {each.kind.value}" for each in griffe.find_breaking_changes(was, now)]
    before, after = dict(_traits(was)), dict(_traits(now))
    changed = [path for path in before if after.get(path, before[path]) != before[path]]
    return found + [f"{path}: Changed from {before[path]} to {after[path]}" for path in changed]


def _traits(holder):
    """What griffe does not compare."""
    for member in holder.members.values():
        if member.is_attribute:
            yield member.path, str(member.value)
        else:
            yield member.path, "async" if "async" in member.labels else "blocking"
            yield from _traits(member)


def _lines(thing):
    if thing.name in INTERNAL:
        return []
    if thing.is_function:
        parameters = list(_parameters(_spelled_out(thing)))
        return [f"{'async ' * ('async' in thing.labels)}def {thing.name}({', '.join(parameters)}): ..."]
    if not thing.is_class:
        # Of values, only those that callers branch on.
        return [
            f"{thing.name} = {thing.value if thing.name == 'code' and 'class-attribute' in thing.labels else '...'}"
        ]
    bases = [each.name for each in thing.mro() if not each.is_private]
    members = [each for name, each in sorted(thing.all_members.items()) if name in PROTOCOLS or name[0] != "_"]
    inside = [line for each in members for line in _lines(each.final_target if each.is_alias else each)]
    return [f"class {thing.name}({', '.join(bases)}):", *_indented(inside or ["..."])]


def _spelled_out(function):
    """`**options: Unpack[Options]` stands for the keys of that TypedDict."""
    for each in function.parameters:
        if not str(each.annotation).startswith("Unpack["):
            yield each
            continue
        options = function.modules_collection[each.annotation.slice.canonical_path]
        for name, key in sorted(options.all_members.items()):
            if key.is_attribute:
                default = None if str(key.annotation).startswith("Required[") else "..."
                yield griffe.Parameter(name, kind=griffe.ParameterKind.keyword_only, default=default)


def _parameters(parameters):
    kinds, last = griffe.ParameterKind, None
    for each in parameters:
        if last == kinds.positional_only != each.kind:
            yield "/"
        if each.kind == kinds.keyword_only and last not in (kinds.keyword_only, kinds.var_positional):
            yield "*"
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(last := each.kind, "")
        yield stars + each.name + (f"={each.default}" if each.default is not None and not stars else "")
    if last == kinds.positional_only:
        yield "/"


def _indented(lines):
    return [f"    {line}" for line in lines]
