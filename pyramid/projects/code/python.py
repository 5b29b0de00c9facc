"""Python's definitions, imports and calls."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import ClassVar

from tree_sitter import Node

from pyramid.projects.code import walker as w
from pyramid.projects.code.walker import Scope, Step, Walker, child, children, then, words

_LISTS = (
    "list",
    "List",
    "set",
    "Set",
    "frozenset",
    "tuple",
    "Tuple",
    "Sequence",
    "Iterable",
    "Iterator",
    "Collection",
)
_MAPPINGS = ("dict", "Dict", "Mapping", "MutableMapping", "defaultdict")
_SEE_THROUGH = ("Optional", "Union", "Annotated", "Final", "ClassVar", "AbstractContextManager", "Awaitable")
_KEEP_ITEMS = ("sorted", "list", "reversed", "tuple", "set", "iter")
_LONGEST_ANNOTATION = 300


class Python(Walker):
    members: ClassVar = {"attribute": ("object", "attribute")}
    calls: ClassVar = {"call": "function"}
    wrappers: ClassVar = ("await", "parenthesized_expression", "boolean_operator", "conditional_expression")
    literals: ClassVar = (
        "string",
        "concatenated_string",
        "integer",
        "float",
        "dictionary",
        "set",
        "list",
        "tuple",
    )

    def about(self, root: Node) -> str:
        first = next(iter(children(root)), None)
        string = next(iter(children(first)), first) if first and first.type != "string" else first
        return "".join(words(each) for each in children(string) if each.type == "string_content")

    def value(self, node: Node | None, scope: Scope, depth: int = 0) -> str:
        if (
            node
            and node.type == "call"
            and (name := words(child(node, "function"))) in ("super", *_KEEP_ITEMS)
        ):
            if name == "super":
                return then(self.instance(scope), w.BASE)
            first = next(iter(children(child(node, "arguments"))), None)
            return then(super().value(first, scope, depth + 1), w.EACH, w.LIST)
        return super().value(node, scope, depth)

    def other_value(self, node: Node, scope: Scope, depth: int) -> str:
        if node.type == "subscript":
            whole = self.value(child(node, "value"), scope, depth)
            part = child(node, "subscript")
            return whole if part and part.type == "slice" else then(whole, w.INDEX)
        return (
            self.value(child(node, "value"), scope, depth) if node.type == "named_expression" else w.UNKNOWN
        )

    def _annotated(self, text: str, scope: Scope) -> str:
        """The chain of a value that has this annotation. As text, since it may be in quotes."""
        found = re.match(
            r"(?:None\|)?([\w.]+)(?:\[(.*)\])?", re.sub(r"[\s\"']", "", text[:_LONGEST_ANNOTATION])
        )
        if not found or (name := found[1].rpartition(".")[2]) in ("Any", "object", "Callable"):
            return w.UNKNOWN
        if name == "Self":
            return self.instance(scope)
        if found[2] and name in (*_LISTS, *_SEE_THROUGH):
            inner = self._annotated(found[2], scope)
            return then(inner, w.LIST) if name in _LISTS else inner
        if found[2] and name in _MAPPINGS:
            return then(self._annotated(found[2].partition(",")[2], scope), w.MAPPING)
        return found[2] if found[2] and name in ("type", "Type") else then(found[1], w.CALL)

    def on_function_definition(self, node: Node, scope: Scope) -> Iterable[Step]:
        inner = scope.inner(words(child(node, "name")), "function")
        marks = (
            " ".join(words(each) for each in children(node.parent) if each.type == "decorator")
            if node.parent and node.parent.type == "decorated_definition"
            else ""
        )
        kind = "function" if scope.kind != "class" else "property" if "property" in marks else "method"
        result = self._annotated(words(child(node, "return_type")), scope)
        self.define(inner.name, kind, node, [then(result, w.EACH) if "contextmanager" in marks else result])
        scope.values.pop(words(child(node, "name")), None)
        inner.values.pop(words(child(node, "name")), None)
        for place, parameter in enumerate(children(child(node, "parameters"))):
            name = re.match(r"\**(\w*)", words(parameter))
            chain = self._annotated(words(child(parameter, "type")), scope)
            if not place and scope.kind == "class" and "staticmethod" not in marks:
                chain = self.instance(scope).removesuffix(f".{w.CALL}" * ("classmethod" in marks))
            inner.values[name[1] if name else ""] = w.UNKNOWN if words(parameter)[:1] == "*" else chain
        return [(child(node, "parameters"), scope), (child(node, "body"), inner)]

    def on_class_definition(self, node: Node, scope: Scope) -> Iterable[Step]:
        inner = scope.inner(words(child(node, "name")), "class")
        bases = [
            child(b, "value") if b.type == "subscript" else b for b in children(child(node, "superclasses"))
        ]
        self.define(inner.name, "class", node, [self.value(each, scope) for each in bases])
        return [(child(node, "superclasses"), scope), (child(node, "body"), inner)]

    def on_decorator(self, node: Node, scope: Scope) -> Iterable[Step]:
        for each in children(node):
            if each.type != "call":
                self.call(each, scope)
            yield each, scope

    def on_lambda(self, node: Node, scope: Scope) -> Iterable[Step]:
        hidden = dict.fromkeys(re.findall(r"(?:^|,)\s*\**(\w+)", words(child(node, "parameters"))), w.UNKNOWN)
        return [(child(node, "body"), Scope(scope.name, "function", scope.owner, scope.values | hidden))]

    def on_assignment(self, node: Node, scope: Scope) -> Iterable[Step]:
        left, right, declared = child(node, "left"), child(node, "right"), child(node, "type")
        chain = self._annotated(words(declared), scope) if declared else self.value(right, scope)
        return [(right, scope), (left, scope), self.bind(left, chain, scope)]

    def on_named_expression(self, node: Node, scope: Scope) -> Iterable[Step]:
        value = child(node, "value")
        return [(value, scope), self.bind(child(node, "name"), self.value(value, scope), scope)]

    def on_as_pattern(self, node: Node, scope: Scope) -> Iterable[Step]:
        value = next(iter(children(node)), None)
        target = next(iter(children(child(node, "alias"))), None)
        return [(value, scope), self.bind(target, self.value(value, scope), scope)]

    def on_for_statement(self, node: Node, scope: Scope) -> Iterable[Step]:
        right = child(node, "right")
        bound = self.bind(child(node, "left"), then(self.value(right, scope), w.EACH), scope)
        return [(right, scope), bound, (child(node, "body"), scope), (child(node, "alternative"), scope)]

    def on_list_comprehension(self, node: Node, scope: Scope) -> Iterable[Step]:
        inner, parts = Scope(scope.name, "function", scope.owner, {**scope.values}), children(node)
        return [(each, inner) for each in (*parts[1:], *parts[:1])]

    on_for_in_clause = on_for_statement
    on_set_comprehension = on_dictionary_comprehension = on_generator_expression = on_list_comprehension
    on_return_statement = Walker.returns

    def on_import_statement(self, node: Node, scope: Scope) -> Iterable[Step]:
        for each in node.children_by_field_name("name"):
            module, line = words(child(each, "name") or each), each.start_point[0] + 1
            if alias := words(child(each, "alias")):
                self.imports.append((alias, module, "", line))
            else:
                top = module.partition(".")[0]
                self.imports += dict.fromkeys([(top, top, "", line), (module, module, "", line)])
        return ()

    def on_import_from_statement(self, node: Node, scope: Scope) -> Iterable[Step]:
        module = words(child(node, "module_name"))
        for each in node.children_by_field_name("name"):
            name = words(child(each, "name") or each)
            self.imports.append((words(child(each, "alias")) or name, module, name, each.start_point[0] + 1))
        if any(each.type == "wildcard_import" for each in children(node)):
            self.imports.append(("*", module, "", node.start_point[0] + 1))
        return ()
