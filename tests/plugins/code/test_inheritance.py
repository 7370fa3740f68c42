"""Calls that reach a method through a class's bases."""

import pytest

from tests.support.project import write_files
from vagus import start_in_thread
from vagus.bus.topics.graph import TraceCalls

FILES = {
    "garden/__init__.py": "from .care import Thirsty as Drinker\n",
    "garden/care.py": """\
class Potted:
    def __init__(self): ...
    def repot(self): ...
class Thirsty:
    def water(self): ...
    def save(self): ...
    def keys(self): ...
class Cactus:
    def water(self): ...
class Tray(Generic[T]):
    def drain(self): ...
""",
    "garden/plants.py": """\
import six
from django.db import models
from garden import Drinker, care
from .care import Potted, Tray
class Fern(Potted, Drinker):
    def water(self):
        super().repot()
        super().water()
    def inherited(self): self.save()
    def by_name(self): Drinker.water(self)
    def old_style(self): super(Fern, self).water()
class Aloe(care.Cactus, care.Thirsty, metaclass=Meta):
    def water(self): super().water()
    def skipping(self): super(care.Cactus, self).water()
Pots = Tray[int]
class Ivy(Generic[T], Tray[T]):
    def drain(self): super().drain()
class Moss(Potted, Pots):
    def drain(self): super().drain()
class Stored(models.Model, Drinker):
    def save(self): super().save()
    def soak(self): self.water()
class Table(dict, Drinker):
    def keys(self): super().keys()
    def water(self): super().water()
class Old(six.with_metaclass(Meta, Potted, Drinker)):
    def water(self): super().water()
class Loop(Hoop):
    def spin(self): super().spin()
class Hoop(Loop): ...
""",
    "diamond.py": """\
class Root:
    def grow(self): ...
    def rest(self): ...
class Left(Root):
    def rest(self): super().rest()
class Right(Root):
    def grow(self): ...
    def rest(self): ...
class Both(Left, Right):
    def grow(self): super().grow()
    def tend(self): self.rest()
def plant(): Left().grow()
""",
    "mixins.py": """\
class Logged:
    def handle(self): super().handle()
    def report(self): self.render()
""",
    "views.py": """\
from mixins import Logged
class View:
    def handle(self): ...
    def render(self): ...
class Other:
    def handle(self): ...
    def render(self): ...
class Page(Logged, View): ...
""",
    "ts/mixins.ts": """\
export class Model { constructor() {} store() {} touch() {} }
export const Timed = (Base) => class extends Base { stamp() {} store() { super.store() } };
export function Tagged<T extends Ctor>(Base: T) { class WithTags extends Base { tag() {} } return WithTags }
export interface Stamps { stamp(): void }
""",
    "ts/notes.ts": """\
import { Component } from "node:events";
import { Model, Stamps, Tagged, Timed } from "./mixins";
class Note extends Tagged(Timed(Model)) { edit() { super.stamp(); this.tag(); super.touch() } }
const Dated = Timed(Model);
class Memo extends Dated { edit() { this.stamp(); this.touch() } }
class Widget extends Component implements Stamps { stamp() { super.stamp() } }
interface Merged extends Stamps {}
class Merged extends Model { edit() { super.touch(); this.stamp() } }
class Plain extends Model {}
class Built extends Model { constructor() { super() } }
""",
    "java/Bell.java": """\
interface Rings { default void ring() {} default void hum() {} }
interface Chimes extends Rings { default void hum() {} }
interface Glows { default void glow() {} default void ring() {} }
class Metal { public void glow() {} void strike() {} }
class Brass extends Metal implements Rings {}
class Bell extends Brass implements Glows, Chimes {
  public void ring() { Glows.super.ring(); }
  void strike(int times) {}
  void sound() { hum(); this.glow(); strike(); }
}
class Worker extends Thread implements Rings { public void ring() { super.ring(); } }
class Gong implements Rings, Chimes { void sound() { hum(); } }
""",
    "go/car.go": """\
package car
type Part struct{}
type Engine struct{ Part }
type Horn struct{}
type Car struct { sync.Mutex; Engine; *Horn }
func (c *Car) Drive() { c.Check(); c.Start() }
func (c *Car) Service() { c.Engine.Check() }
""",
    "go/parts.go": "package car\nfunc (p Part) Check() {}\nfunc (p Part) Start() {}\nfunc (h *Horn) Check() {}\n",
    "rs/src/lib.rs": """\
mod traits;
pub struct Kettle;
pub struct Cup;
fn brew(kettle: Kettle) { kettle.boil(); kettle.plug(); }
fn qualified(kettle: Kettle) { <Kettle as traits::Heats>::boil(&kettle); }
fn sip(cup: Cup) { cup.boil(); }
""",
    "rs/src/traits.rs": """\
use crate::Kettle;
pub trait Powered { fn plug(&self) {} }
pub trait Heats: Powered { fn boil(&self) { self.plug() } }
pub trait Cooks { fn boil(&self) {} fn plug(&self) {} }
impl Heats for Kettle {}
""",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    root = tmp_path_factory.mktemp("inheritance")
    write_files(root, FILES)
    with start_in_thread(root, plugins=["code_index"], settings={}) as kernel:
        yield kernel


def callees(kernel, symbol):
    """A question mark stands for a guess."""
    [tree] = kernel.ask(TraceCalls(symbol, "callees", 1)).call_chain
    return sorted(one.symbol_id.partition("::")[2] + "?" * one.guess for one in tree.callees)


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("Fern.water", "Potted.repot Thirsty.water"),
        ("Fern.inherited", "Thirsty.save"),
        ("Fern.by_name", "Thirsty.water"),
        ("Fern.old_style", "Thirsty.water"),
        ("Fern", "Potted.__init__"),
        ("Aloe.water", "Cactus.water"),
        ("Aloe.skipping", "Thirsty.water"),
        ("Ivy.drain", "Tray.drain"),
        ("Moss.drain", "Tray.drain"),
        ("Stored.save", "Thirsty.save?"),
        ("Stored.soak", "Thirsty.water"),
        ("Table.keys", ""),
        ("Table.water", "Thirsty.water"),
        ("Old.water", "Thirsty.water"),
        ("Both.grow", "Right.grow"),
        ("Both.tend", "Left.rest"),
        ("Left.rest", "Right.rest? Root.rest"),
        ("plant", "Left Root.grow"),
        ("Logged.handle", "View.handle?"),
        ("Logged.report", "View.render?"),
        ("Note.edit", "Model.touch Tagged.WithTags.tag Timed.class.stamp"),
        ("Memo.edit", "Model.touch Timed.class.stamp"),
        ("Timed.class.store", "Model.store?"),
        ("Widget.stamp", ""),
        ("Merged.edit", "Model.touch Stamps.stamp"),
        ("Plain", "Model.constructor"),
        ("Built.constructor", "Model"),
        ("Bell.ring", "Glows.ring"),
        ("Bell.sound", "Chimes.hum Metal.glow Metal.strike"),
        ("Gong.sound", "Chimes.hum"),
        ("Worker.ring", ""),
        ("Car.Drive", "Horn.Check Part.Start"),
        ("Car.Service", "Part.Check"),
        ("brew", "Heats.boil Powered.plug"),
        ("qualified", "Heats.boil"),
        ("Heats.boil", "Powered.plug"),
        ("sip", ""),
    ],
)
def test_a_call_goes_where_the_language_would_look_first(kernel, symbol, expected):
    assert callees(kernel, symbol) == expected.split()


def test_classes_that_derive_from_each_other_get_an_answer(kernel):
    assert "Loop.spin" not in callees(kernel, "Loop.spin")


def test_edges_follow_a_change_to_the_bases_in_another_file(tmp_path):
    write_files(tmp_path, FILES)
    with start_in_thread(tmp_path, plugins=["code_index"], settings={}) as kernel:
        assert callees(kernel, "Logged.handle") == ["View.handle?"]
        write_files(
            tmp_path,
            {
                "more.py": "from views import *\nclass Feed(Logged, Other): ...\n",
                "rs/src/traits.rs": FILES["rs/src/traits.rs"] + "impl Cooks for crate::Cup {}\n",
                "garden/care.py": FILES["garden/care.py"].replace("class Potted:", "class Potted(Cactus):"),
            },
        )
        assert callees(kernel, "Logged.handle") == ["Other.handle?", "View.handle?"]
        assert callees(kernel, "sip") == ["Cooks.boil"]
        assert callees(kernel, "Fern.old_style") == ["Cactus.water"]
