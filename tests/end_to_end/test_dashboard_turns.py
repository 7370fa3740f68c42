"""Why did it stop, or not? From real hooks to the page."""

import re

from tests.support.agents import Agent
from tests.support.checked_library import make_library
from tests.support.dashboard import expect, go_to, sign_in

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_turns_explain_each_stop_of_each_conversation(project, page):
    make_library(project)
    project.run("trust", "--yes")
    sign_in(project.serve(), page, "turns")
    expect(page.locator("main")).to_contain_text("No agent has taken a turn")

    ada, bob = Agent(project, "claude", "ada"), Agent(project, "claude", "bob")
    ada.hook("UserPromptSubmit", prompt="Go on")
    ada.edit("words.py", "the word", f"teh word {MARKUP}")
    reason = ada.stop()
    held = page.locator("#turn .stop").first
    expect(held.locator(".why")).to_contain_text("It was held")
    expect(held.locator("dd[data-key='To the agent']")).to_have_text(reason)
    expect(held.locator("dd[data-key='Verdict']")).to_have_text("broken")
    expect(page.locator("#changed .added")).to_contain_text(MARKUP)

    assert not ada.stop()
    expect(page.locator("#turn .why").last).to_contain_text("holds a conversation only once")
    go_to(page, "briefing")
    expect(page.locator("#told > div").first).to_contain_text("its stop went through")
    page.locator("#told a").first.click()
    held.locator("dd[data-key='Problems'] a").click()
    expect(page.locator("#incident")).to_contain_text("teh word")
    expect(page.locator("[data-key='What the agent was told'] p").first).to_contain_text("its stop went through")

    bob.hook("UserPromptSubmit", prompt="Only look")
    assert not bob.stop()
    ada.hook("UserPromptSubmit", prompt="Mend it")
    ada.edit("words.py", "teh word", "one word")
    notice = ada.hook("Stop", stop_hook_active=False)["systemMessage"]
    go_to(page, "turns")
    rows = page.locator("#turns li")
    expect(rows).to_contain_text([re.compile(one) for one in ("Turn 2.*words.py", "Turn 1.*no change", "held→went")])
    expect(page.locator("dd[data-key='To the person']")).to_have_text(notice)
    expect(page.locator("dd[data-key='Examined by']")).to_contain_text("words.py←nothingno test is known to run line 1")

    page.select_option("#conversation", project.json("stops")[1]["conversation"])
    expect(rows).to_have_count(1)
    expect(page.locator("#turn .why")).to_contain_text("it had changed nothing")

    page.select_option("#conversation", "")
    expect(rows).to_have_count(3)
    page.click("#language")
    expect(page.locator("dd[data-key='Examined by']")).to_contain_text("没有已知的测试会运行 第 1 行")

    page.click("#language")
    ada.hook("UserPromptSubmit", prompt="Take it back")
    ada.edit("words.py", f"one word {MARKUP}", "the word")
    assert not ada.stop()
    rows.filter(has_text="Turn 3").click()
    expect(page.locator("#turn .why")).to_contain_text("it had undone all its changes")
