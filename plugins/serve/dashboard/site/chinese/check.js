// The check and its verdict.

export const WORDS = {
  "{0} more": "另有 {0} 项",
  "The check found nothing newly broken": "检查未发现新的故障",
  "The project is broken": "项目出现故障",
  "The project could not be checked in full": "未能完整检查项目",
  "The project has not been checked yet": "尚未检查项目",
  "vagus runs its checks once you trust them, and tries any web app in a browser of its own.":
    "获得你的信任后，vagus 会运行项目自带的检查；若有 Web 应用，还会用自己的浏览器试用。",
  "The app check is switched off, so vagus knows only what is reported.": "应用检查已关闭，vagus 只知道上报的内容。",
  "checked {0}, in {1} s": "检查于 {0}，用时 {1} 秒",
  "Checking…": "检查中…",
  "Checked. {0}.": "已检查。{0}。",
  "New problems": "新问题",
  "Problems from before any change: {0}": "修改之前就有的问题：{0}",
  "Journeys: {0} passed, {1} failed, {2} cut short, {3} not run again":
    "操作路径：{0} 条通过，{1} 条失败，{2} 条受限，{3} 条未重新运行",
  Checks: "项目自带的检查",
  ok: "通过",
  broken: "失败",
  unchecked: "未检查",
  "{0} s": "{0} 秒",
  "old failures: {0}": "原有失败：{0}",
  Flaky: "时有时无",
  Screenshot: "截图",
  Differences: "差异",
  "App check": "应用检查",
  "Check now": "立即检查",
  "Not checked": "未检查的部分",
  "The page after: {0}": "此步之后的页面：{0}",
  passed: "通过",
  limited: "受限",
  skipped: "未运行",
  flaky: "时有时无",
  undecided: "新旧未定",
  outdated: "此后又有修改",
  active: "待处理",
  regressed: "复发",
  open: "未解决",
  edited: "已修改",
  fixed: "已修复",
  dismissed: "已忽略",
  noise: "噪声",
};

export const SENTENCES = {
};
