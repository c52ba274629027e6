"""Describes the public names, the commands and the settings."""

import inspect
from dataclasses import fields, is_dataclass

from typer.main import get_command

import bertgan
from bertgan.cli import app


def signature(function):
    """Without annotations, defaults, the order of keywords, or starred parameters' names."""
    described = {"required": [], "parameters": {}}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        facts = {"kind": each.kind.name}
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            described["parameters"]["*" if each.kind is each.VAR_POSITIONAL else "**"] = facts
            continue
        if each.kind is not each.KEYWORD_ONLY:
            facts["place"] = place
        if each.default is each.empty:
            described["required"].append(each.name)
        described["parameters"][each.name] = facts
    described["required"].sort()
    return described


def name(public):
    thing = getattr(bertgan, public)
    if not inspect.isclass(thing):
        return signature(thing)
    if issubclass(thing, BaseException):
        return {"is_exception": issubclass(thing, Exception)}
    methods = inspect.getmembers(thing, inspect.isroutine)
    described = {"methods": {key: signature(each) for key, each in methods if key[0] != "_"}}
    if is_dataclass(thing):
        described["fields"] = {each.name: place for place, each in enumerate(fields(thing))}
    if thing is not bertgan.Metric:  # a protocol, which nobody calls
        described["call"] = signature(thing)
    return described


def commands():
    return get_command(app).commands


def command(called):
    """Arguments by place, and options under each spelling."""
    described = {"required": 0, "arguments": {}, "options": {}}
    for each in commands()[called].params:
        described["required"] += each.required
        facts = {
            "values": each.nargs,
            "repeatable": each.multiple,
        }
        if each.param_type_name == "argument":
            described["arguments"][len(described["arguments"])] = facts
            continue
        for spelling in *each.opts, *each.secondary_opts:
            described["options"][spelling] = facts | {
                "is_flag": each.is_flag,
                "negates": spelling in each.secondary_opts,
            }
    return described


def dotted(settings, prefix=""):
    flat = {}
    for key, value in settings.items():
        inner = isinstance(value, dict)
        flat |= dotted(value, f"{prefix}{key}.") if inner else {prefix + key: value}
    return flat
