"""A small project in several languages, for the index to read."""

FILES = {
    "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}',
    "src/money.ts": "export function roundCents(amount: number) {\n  return Math.round(amount * 100);\n}\n",
    "src/index.ts": 'export { roundCents as toCents } from "./money";\n',
    "src/cart.ts": """\
import { toCents } from "@/index";

const RATE = 0.2;

function withTax(price: number) {
  return price * (1 + RATE);
}

// 计算购物车总价
export function cartTotal(price: number) {
  const gross = withTax(price);
  return toCents(gross);
}
""",
    "src/pay.ts": (
        'import { cartTotal } from "./cart";\n\nexport const pay = () => cartTotal(42);\nexport function lonely() {}\n'
    ),
    "app/__init__.py": "",
    "app/tree.py": "def walk(node):\n    return [walk(child) for child in node]\n",
    "app/mail.py": "from .tree import walk\n\n\ndef send_invoice_email(order):\n    return walk(order)\n",
    "go/go.mod": "module example.com/shop\n",
    "go/stock/stock.go": "package stock\n\nfunc Reserve(n int) int { return n }\n",
    "go/main.go": (
        'package main\n\nimport "example.com/shop/stock"\n\nfunc main() {\n\tcount := 3\n\tstock.Reserve(count)\n}\n'
    ),
    "rs/Cargo.toml": '[package]\nname = "shop"\n',
    "rs/src/ship.rs": "pub fn dispatch(n: u8) -> u8 { n }\n",
    "rs/src/main.rs": "mod ship;\nuse ship::dispatch;\nfn main() {\n    let count = 3;\n    dispatch(count);\n}\n",
    "java/shop/Ledger.java": "package shop;\npublic class Ledger { static void book(int n) {} }\n",
    "java/shop/Till.java": (
        "package shop;\nclass Till {\n  void close() {\n    int count = 3;\n    Ledger.book(count);\n  }\n}\n"
    ),
    "src/broken.ts": "export function survivor() { return 1 }\nfunction (((",
    "src/legacy.py": "# 旧的编码：退款流程\ndef refund(): pass\n".encode("gb18030"),
    "vendor/copy.ts": "export function roundCents() {}\n",
    ".gitignore": "ignored/\n",
    "ignored/secret.ts": "export function hidden() {}\n",
}
