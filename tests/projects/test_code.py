import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyramid import PyramidError
from pyramid.projects.claims import read_file

PYTHON = {
    "src/shop/__init__.py": "from .cart import Cart\n",
    "src/shop/cart.py": "class Cart:\n    def total(self):\n        return 1\n"
    "class Gift(Cart):\n    def wrap(self):\n        self.total()\n"
    "class Bill:\n    def total(self):\n        return 2\n",
    "app.py": "import shop as s\nfrom shop.cart import Bill\n"
    "def pay(carts: 'list[s.Cart]'):\n    return [c.total() for c in carts]\n"
    "def other():\n    Bill().total()\ndef guess(x):\n    x.total()\ndef main():\n    pay([])\n"
    "def shadowed(pay):\n    pay()\n",
}
SCRIPT = {
    "cart.ts": "export default class Cart { total(): number { return 1 } }\nexport const tax = () => 2\n",
    "index.ts": "export * from './cart.js'\nexport { default as Cart } from './cart'\n",
    "app.tsx": "import { Cart, tax as vat } from './index'\nimport Basket from './cart'\n"
    "class Till { constructor(private cart: Cart) {}\n  pay() { return this.cart.total() + vat() } }\n"
    "const Page = () => <p>{new Basket().total()}</p>\nfunction App() { return <Page /> }\n",
    "old.js": "exports.round = function () {}\n",
    "use.js": "const { round } = require('./old')\nconst old = require('./old')\n"
    "function a() { round() }\nfunction b() { [1].map(() => old.round()) }\n",
}
GO = {
    "go.mod": "module example.org/shop\n",
    "cart/cart.go": "package cart\ntype Cart struct{}\nfunc New() (*Cart, error) { return nil, nil }\n",
    "cart/total.go": "package cart\nfunc (c *Cart) Total() int { return 1 }\nfunc twice() { New() }\n",
    "main.go": 'package main\nimport "example.org/shop/cart"\ntype Summer interface { Total() int }\n'
    "type Till struct { c *cart.Cart }\nfunc (t Till) Pay() { t.c.Total() }\n"
    "func main() { c, _ := cart.New(); c.Total() }\nfunc sum(s Summer) { s.Total() }\n",
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (PYTHON, {"Cart.total": {"pay", "Gift.wrap", "guess?"}, "app.py:pay": {"main"}}),
        (
            SCRIPT,
            {"Cart.total": {"Till.pay", "Page"}, "tax": {"Till.pay"}, "Page": {"App"}, "round": {"a", "b"}},
        ),
        (GO, {"Cart.Total": {"Till.Pay", "main", "sum?"}, "cart.New": {"main", "twice"}}),
    ],
    ids=["python", "script", "go"],
)
def test_callers_are_found_and_guesses_are_marked(memory, project, files, expected):
    memory.ingest(project.write(files))
    found = {
        name: {use.name + "?" * (not use.certain) for use in memory.code(name).callers} for name in expected
    }
    assert found == expected


@pytest.mark.both_stores
def test_a_change_reaches_callers_of_callers_and_names_its_records(memory, project):
    memory.ingest(project.write(PYTHON))
    memory.remember("Totals are in cents.", type="constraint", concerns="src/shop")
    memory.remember("Never cache `total`.", type="lesson")
    memory.remember("The total is small.", type="lesson")
    found = memory.code("Cart.total")
    assert [(each.path, each.line) for each in found.definitions] == [("src/shop/cart.py", 2)]
    assert ("main", 2, True) in [(use.name, use.depth, use.certain) for use in found.affected]
    assert [atom.text for atom in found.records] == ["Totals are in cents.", "Never cache `total`."]
    assert {use.path for use in memory.code("shop/cart.py").importers} == {"app.py", "src/shop/__init__.py"}
    assert memory.ingest(project.write({"app.py": "def broken(:\n"})).code_files == 1
    assert [use.name for use in memory.code("Cart.total").callers] == ["Gift.wrap"]
    with pytest.raises(PyramidError, match="Did you mean total"):
        memory.code("totl")


@settings(max_examples=200)
@given(st.sampled_from(sorted({**PYTHON, **SCRIPT, **GO}.items())), st.integers(0, 300), st.integers(0, 20))
def test_damaged_code_still_gives_lines_within_the_file(file, start, length):
    path, text = file[0], file[1][:start] + file[1][start + length :]
    facts = read_file(path, text, "shop", ()).facts
    assert all(1 <= line <= text.count("\n") + 1 for _, line, _ in facts.get("calls", ()))


def test_wrapped_components_and_generic_functions_have_callers(memory, project):
    files = {
        "b.tsx": "const Button = memo(forwardRef((p) => <b/>));\nconst n = xs.reduce(() => 1);\n"
        "function App() { return <Button/> }\n",
        "m.go": "package m\nfunc Map[T any](x ...T) {}\nfunc A() { Map[int](1) }\nfunc B() { Map[int](1, 2) }\n",
    }
    memory.ingest(project.write(files))
    assert [each.name for each in memory.code("Button").callers] == ["App"]
    assert [each.name for each in memory.code("Map").callers] == ["A", "B"]
    assert memory.code("n").definitions[0].kind == "variable"
