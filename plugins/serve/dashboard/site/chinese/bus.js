// The bus, and the daemon itself.

export const WORDS = {
  Bus: "总线",
  "Topic graph": "主题图",
  "Plugins and their topics": "插件及其主题",
  "Solid lines are events, and dotted ones queries.": "实线是事件，虚线是查询。",
  "To add a plugin:": "添加插件：",
  failing: "出错中",
  Plugins: "插件",
  State: "状态",
  "Per second": "每秒",
  Mailbox: "排队",
  Handled: "已处理",
  Answered: "已应答",
  Dropped: "丢弃",
  Restarts: "重启",
  Failed: "失败",
  "Dead letters": "死信",
  running: "运行中",
  starting: "启动中",
  restarting: "重启中",
  stopped: "已停止",
  disabled: "已禁用",
  parked: "已停放",
  failed: "失败",
};

export const SENTENCES = {
};
