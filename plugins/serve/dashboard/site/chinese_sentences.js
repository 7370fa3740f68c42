// What the daemon says, in Chinese, by its English. `{0}` and so on stand for the parts that vary, in their order.
// A test finds each of these in the source, so that rewording a sentence there cannot silently lose its translation.

/** @type {Record<string, string>} */
export const SENTENCES = {
  "The daemon is not answering.": "守护进程没有响应。",

  // What the check could not try
  "no dev server of this project was found. Start yours with `vagus run -- COMMAND`, or set [app_check] url":
    "未找到本项目的开发服务器。请用 `vagus run -- COMMAND` 启动，或设置 [app_check] url",
  "no browser was found. Install Chrome, Chromium or Edge, or name one in [app_check] browser":
    "未找到浏览器。请安装 Chrome、Chromium 或 Edge，或在 [app_check] browser 中指定",
  "it is read-only, so it did not send {0}. [app_check] writes or `vagus check allow-writes` lifts that":
    "检查是只读的，因此没有发送 {0}。可用 [app_check] writes 或 `vagus check allow-writes` 解除",
  "it did not contact {0}. [app_check] hosts lifts that": "没有访问 {0}。可用 [app_check] hosts 解除",
  "it never signs out or deletes, so it left out {0}": "检查从不退出登录或删除，因此略过了 {0}",
  "[app_check] skip leaves out {0}": "[app_check] skip 略过了 {0}",
  "a login wall hides {0}. `vagus check login` lets you sign in for it":
    "{0} 需要登录。可用 `vagus check login` 为检查登录",
  "{0} got no answer, so a server that the app needs seems to be down": "{0} 没有响应，应用依赖的服务器可能已停止",
  "a page could not be tried: {0}": "有页面无法检查：{0}",
  "it has not loaded {0} of the pages in the source: {1}": "源码中还有 {0} 个页面没有加载：{1}",
  "it has not yet pressed {0} of the controls that it found": "已发现的控件中还有 {0} 个没有点击",
  "it is read-only. [app_check] writes or `vagus check allow-writes` lifts that":
    "检查是只读的。可用 [app_check] writes 或 `vagus check allow-writes` 解除",
  "no link or request has shown a value for {0}": "没有链接或请求给出 {0} 的参数值",
  "the server answered 429, so the check paused": "服务器返回 429，检查已暂停",
  "the budget of {0} s was spent before the check ended. [app_check] budget_seconds raises it":
    "检查结束前已用完 {0} 秒的时限。可用 [app_check] budget_seconds 提高",
  "the server has not restarted since it changed, so it runs the old code or does not use this file":
    "修改后服务器没有重启，它仍在运行旧代码，或没有用到此文件",
  "its code failed before all the changed lines were shown to run": "它的代码出了错，未能证明改动的行都已运行",
  "no {0} loaded it": "没有{0}加载它",
  "no {0} ran {1}": "没有{0}运行 {1}",
  journey: "操作路径",
  "line {0}": "第 {0} 行",
  "it was loaded, but which of its lines ran is not known": "它已加载，但不知道哪些行运行过",
  "which of its lines changed is not known": "不知道它的哪些行有修改",
  "{0} would run it": "{0} 会运行它",
  "no route is known to lead to it": "没有已知的路由通向它",
  "{0} was never answered": "{0} 始终没有响应",
  "files have changed since this check": "此次检查之后文件有修改",
  "the record of changes was lost, so what changed before now is not known": "修改记录已丢失，不知道此前改了什么",
  "{0} was first seen after recent changes, and no earlier run shows whether it is old. If it is, `vagus incidents dismiss {1}`":
    "{0} 在最近的修改之后首次出现，没有更早的运行能说明它是否原本就有。如果是，可用 `vagus incidents dismiss {1}`",
  "{0} and {1} more": "{0} 等（另有 {1} 项）",
  "That journey has no picture of a failed step.": "该操作路径没有失败步骤的截图。",

  // The project's own checks
  "no change leads to it": "没有修改涉及它",
  "it has not run on the present code": "它尚未在当前代码上运行",
  "not trusted yet, which `vagus trust` asks for": "尚未获得信任，可用 `vagus trust` 授权",
  "{0} did not run: {1}": "{0} 没有运行：{1}",
  "{0} did not run: {1} is not installed in {2}": "{0} 没有运行：{2} 中没有安装 {1}",
  "{0} is not installed in {1}": "{1} 中没有安装 {0}",
  "{0} not run": "{0}未运行",
  "{0} further part": "另有 {0} 个部分",
  "{0} further parts": "另有 {0} 个部分",
  "{0} did not get to its end: {1}": "{0} 没有运行完：{1}",
  "{0} did not end within {1} s. [project_checks] timeout_seconds raises that":
    "{0} 未能在 {1} 秒内结束。可用 [project_checks] timeout_seconds 提高",
  "{0} could not be started: {1}": "{0} 无法启动：{1}",
  "{0} ended with status {1}": "{0} 已退出，状态为 {1}",
  "it was only {0}": "它只经过了{0}",
  linted: "静态检查",
  "type-checked": "类型检查",
  "linted and type-checked": "静态检查和类型检查",
  built: "构建",
  test: "测试",

  // Proof that an incident is over
  "{0} ran again, and the test passes.": "{0} 再次运行，该测试已通过。",
  "The journey to {0} passes, and {1}.": "前往 {0} 的操作路径已通过，且{1}。",
  "{0} ran again": "{0} 再次运行",
  "{0} is gone": "{0} 已不存在",
  "{0} was answered": "{0} 得到了响应",
  "it compiles": "编译通过",
  "the same steps ran again": "相同的步骤再次运行",
  "the code that failed": "出错的代码",
  "The code that failed no longer runs.": "出错的代码已不再运行。",
  "What set it off ran on the new code without it.": "触发它的操作已在新代码上运行，没有再出现。",
  "It was thrown only while a hot update was applied, and not on a fresh load.":
    "它只在热更新时抛出，重新加载后没有出现。",
  "{0} ran again, and no longer reports it.": "{0} 再次运行，已不再报告它。",
  "No incident has the id {0}. `vagus incidents --all` lists them.":
    "没有编号为 {0} 的问题。`vagus incidents --all` 可列出全部。",
  "{0} incidents have ids that start with {1}. `vagus incidents --all` lists them.":
    "有 {0} 个问题的编号以 {1} 开头。`vagus incidents --all` 可列出全部。",

  // A candidate's evaluation
  "every field is filled in": "所有字段均已填写",
  "{0} is absent": "缺少 {0}",
  "{0} is a placeholder": "{0} 只是占位文字",
  "Incomplete: {0}.": "不完整：{0}。",
  "Reads as {0}: {1}.": "读起来像{0}：{1}。",
  "a circular argument": "循环论证",
  "a log of steps": "步骤流水账",
  "a one-off errand": "一次性事务",
  "general advice": "泛泛的建议",
  "a judgment needs a decision, an alternative and a signal": "判断需要决定、备选方案和判断依据",
  "nothing in the text speaks for or against it": "文中没有支持或反对它的内容",
  "the decision is a sequence of {0} steps": "决定是 {0} 个步骤的罗列",
  "the decision reports work done ({0})": "决定只是汇报已做的工作（{0}）",
  "the decision names virtues ({0}), not an action": "决定说的是优点（{0}），而不是做法",
  "it says why {0} lost": "说明了放弃 {0} 的原因",
  "the alternative is more work done ({0})": "备选方案只是另一项已做的工作（{0}）",
  "the alternative is the same work at another time ({0})": "备选方案只是换个时间做同样的事（{0}）",
  "the alternative is only not to do it ({0})": "备选方案只是不做（{0}）",
  "the alternative is one that nobody would choose ({0})": "备选方案没有人会选（{0}）",
  "the alternative only repeats the decision's words": "备选方案只是重复决定的措辞",
  "the signal only restates the decision": "判断依据只是复述决定",
  "the signal is a request ({0}), not an observation": "判断依据是别人的要求（{0}），而不是观察",
  "the signal is routine success ({0}), which favours no option": "判断依据是例行的成功（{0}），不支持任何方案",
  "the signal is a general claim ({0}), not an observation": "判断依据是笼统的说法（{0}），而不是观察",
  "the signal names no event, figure or message": "判断依据没有提到事件、数字或消息",
  "the signal shows something going wrong ({0})": "判断依据表明出了问题（{0}）",
  "the signal tells cases apart ({0})": "判断依据区分了不同情况（{0}）",
  "the signal says where it was seen ({0})": "判断依据说明了在哪里观察到（{0}）",
  "the signal gives a figure or an exact name": "判断依据给出了数字或确切的名称",
  "{0} words of praise or blame stand in for particulars": "{0} 个褒贬之词代替了具体内容",
  "the solution narrates what was done": "解决方案只是叙述做过的事",
  "it swaps one value in one place ({0})": "只是在一处替换一个值（{0}）",
  "it rests on an assignment ({0})": "依据的是一项指派（{0}）",
  "the solution and its check only repeat the decision": "解决方案及其校验只是重复决定",
  "a required field is missing, so there is nothing to reuse": "缺少必填字段，没有可复用的内容",
  "it is tied to one occasion ({0})": "只适用于一时（{0}）",
  "it happened once: {0}": "只发生过一次：{0}",
  "it holds within this project ({0})": "在本项目内成立（{0}）",
  "it has no trigger to say when it applies again": "没有说明何时再次适用",
  "its trigger ({0}) names no date, ticket or project": "适用时机（{0}）不涉及日期、工单或项目",
  "it leans on one machine ({0})": "依赖某一台机器（{0}）",
  "it leans on a local path ({0})": "依赖本地路径（{0}）",
  "it leans on this project's set-up ({0})": "依赖本项目的配置（{0}）",
  "its trigger, decision and solution name no path, host or local setting":
    "适用时机、决定和解决方案都不涉及路径、主机或本地设置",
  "it covers one case: {0}": "只涵盖一种情况：{0}",
  "the decision is about one value ({0})": "决定只关乎一个值（{0}）",
  "the decision is worded as a rule ({0})": "决定以规则的形式表述（{0}）",
  "the decision ({0}) names a method, but not where it ends": "决定（{0}）给出了方法，但没有说明适用边界",
  "its reuse is low": "复用性低",
  "a machine could check it ({0})": "可以由机器检查（{0}）",
  "its solution is a procedure of {0} steps": "解决方案是 {0} 个步骤的流程",
  "it concerns one service ({0})": "涉及某一个服务（{0}）",
  "it weighs {0} options, and its reuse is {1}": "权衡了 {0} 个方案，复用性{1}",
  high: "高",
  medium: "中等",
  "{0} is a link, so it is not read. Put the file itself there.": "{0} 是链接，因此不会读取。请把文件本身放在那里。",
  "It is not recalled.": "它不会被召回。",
  "No waiting candidate has the id {0}. `vagus lessons list --filtered` shows them.":
    "待审核的候选中没有编号 {0}。`vagus lessons list --filtered` 可列出全部。",

  // Warnings about code
  "This folder is not a git repository: run `git init` and commit, or work in a clone.":
    "此目录不是 git 仓库：请运行 `git init` 并提交，或在克隆的仓库中工作。",
  "git is not installed: install it, and put it on the PATH.": "未安装 git：请安装它，并加入 PATH。",
  "git could not read the history ({0}): run `git log` here to see how to mend that.":
    "git 无法读取历史（{0}）：请在此运行 `git log` 查看原因。",
  "Every frequency is 0, so files are in order of complexity.": "提交数均为 0，因此文件按复杂度排序。",
  "The repository has no commits yet, so every frequency is 0. Commit your work to start a history.":
    "仓库还没有提交，因此提交数均为 0。提交之后才会有历史。",
  "This is a shallow clone, so older commits are not counted. Run `git fetch --unshallow`.":
    "这是浅克隆，较早的提交未计入。请运行 `git fetch --unshallow`。",
  "The submodule {0} is a shallow clone. Run `git fetch --unshallow` in it.":
    "子模块 {0} 是浅克隆。请在其中运行 `git fetch --unshallow`。",
  "No commits in the last {0} days, so every frequency is 0.": "最近 {0} 天没有提交，因此提交数均为 0。",
  "The newest is {0} days old: try `--days {1}`.": "最近一次提交在 {0} 天前：可试试 `--days {1}`。",
  "Git has none for this folder: commit its files, or try a larger `--days`.":
    "git 中没有此目录的提交：请提交其中的文件，或加大 `--days`。",
  "`{0}` in {1} has no effect.": "{1} 中的 `{0}` 不起作用。",
  "`{0}` in {1} must be a number from 0 to {2}.": "{1} 中的 `{0}` 必须是 0 到 {2} 之间的数。",
  "The keys are `frequency` and `complexity`.": "可用的键是 `frequency` 和 `complexity`。",
  "Did you mean {0}?": "是想写 {0} 吗？",
  "Not parsed ({0}), so {1}: {2}.": "未解析（{0}），因此{1}：{2}。",
  "no plugin knows the language": "没有插件支持该语言",
  "it is larger than {0} MiB": "文件大于 {0} MiB",
  "their complexity counts as 1 and they may rank too low": "其复杂度按 1 计，排名可能偏低",
  "{0} and {1} other files": "{0} 及另外 {1} 个文件",
  "{0} and 1 other file": "{0} 及另外 1 个文件",
  "Until then only the default boundaries apply.": "在此之前只使用默认的边界。",
  "Give some words to search for.": "请输入要搜索的词。",
  "The index is still catching up, so recent changes may be missing.": "索引仍在更新，可能缺少最近的修改。",
  "Not every file has been embedded yet.": "尚未完成所有文件的向量化。",
  "Not every file has been embedded: {0}": "未能完成所有文件的向量化：{0}",
  "Falling back to keywords: {0}": "改用关键词搜索：{0}",

  // Refusals
  "Nothing answers {0}: the kernel has stopped.": "没有插件响应 {0}：内核已停止。",
  "{0} has changed since, so the acceptance stays. Edit the files by hand.":
    "{0} 此后已被修改，因此无法撤销接受。请手动编辑这些文件。",
  "retention_days must be 1 to {0}, or 0 to keep everything, not {1}.":
    "保留天数必须是 1 到 {0}，或用 0 表示全部保留，不能是 {1}。",
  "sample_rate must be 0 to 1, not {0}.": "采样比例必须在 0 到 1 之间，不能是 {0}。",

  // Warnings about the daemon
  "The root is your home folder or above it, so no file is watched. Run vagus in a project.":
    "根目录是你的主目录或其上级目录，因此不监视任何文件。请在项目中运行 vagus。",
  "{0} was renamed or deleted, so no file is watched.": "{0} 已被重命名或删除，因此不监视任何文件。",
  "The system has no more file watches, so changes are noticed up to {0} s late.":
    "系统的文件监视数已用完，发现修改最多会晚 {0} 秒。",
  "On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances.":
    "在 Linux 上，请调高 fs.inotify.max_user_watches 和 fs.inotify.max_user_instances。",
  "There are over {0} folders, and the deepest are not watched. Have git ignore some.":
    "目录超过 {0} 个，最深的那些未被监视。请让 git 忽略一部分。",
  "Port {0} is in use by another program, so pages cannot report their errors to vagus.":
    "端口 {0} 被其他程序占用，页面无法向 vagus 上报错误。",
  "vagus takes it back once it is free. Stop that program, or set another port in vagus.toml.":
    "端口空出后 vagus 会重新使用它。请停止该程序，或在 vagus.toml 中改用其他端口。",
  "{0}: [{1}] stays off, because your own settings switch it off.": "{0}：[{1}] 保持关闭，因为你的个人设置关闭了它。",
  "{0} is not a setting.": "{0} 不是可用的设置。",
  "{0} is ignored: a file in a repository may not set it. Put it in {1}.":
    "{0} 已被忽略：仓库中的文件不能设置它。请写在 {1} 中。",
  "Plugin {0} could not start.": "插件 {0} 无法启动。",
  "Plugin {0} has stopped.": "插件 {0} 已停止。",
  "Plugin {0} kept dying ({1}), so it is parked.": "插件 {0} 反复崩溃（{1}），已停放。",
  "See `vagus plugins dead-letters`, mend the cause, and restart vagus.":
    "请查看 `vagus plugins dead-letters`，排除原因后重启 vagus。",
  "Plugin {0} failed ({1}). See `vagus plugins dead-letters`.":
    "插件 {0} 出错（{1}）。请查看 `vagus plugins dead-letters`。",
};
