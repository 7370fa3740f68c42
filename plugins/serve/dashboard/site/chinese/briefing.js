// Turns and the briefing.

export const WORDS = {
  Briefing: "简报",
  "Notes by kind": "各类提示",
  Kind: "类别",
  Said: "发出",
  "Named a file": "指明了文件",
  "Acted on": "被采纳",
  Share: "比例",
  muted: "已关闭",
  "A note was acted on if the agent went on to read or change a file that it named.":
    "智能体随后读取或修改了提示指明的文件，即算被采纳。",
  "To switch a kind off, in vagus.toml:": "如需关闭某一类，请在 vagus.toml 中写：",
  "What agents were told": "智能体收到的内容",
};

export const SENTENCES = {
  "answerer.any": "某个插件",
  "answerer.one_of": "插件 {0}、{1} 中的一个",
  "answerer.named": "插件 {0}",
  "answerer.silent": "{0} 出错或没有及时响应",
  "answerer.not_loaded": "{0} 加载失败",
  "answerer.stopped": "{0} 已停止",
  "answerer.state": "{0} 的状态是 {1}",
  "turns.unknown": "没有编号为 {0} 的轮次。只保留最近的 {1} 个。",
  "answerer.off": "{0} 已关闭",
  "answerer.changes_missing": "可能遗漏了一些修改：{0}",
  "answerer.not_ready": "{0} 尚未就绪",
};
