// Search and hotspots.

export const WORDS = {
  Code: "代码",
  "Words, a name or a path": "词语、名称或路径",
  Results: "结果",
  Hotspots: "热点",
  Score: "得分",
  Commits: "提交数",
  Complexity: "复杂度",
  "Worst function": "最复杂的函数",
  "Area is commits times complexity. The redder, the more commits.": "面积为提交数乘以复杂度；颜色越红，提交越多。",
  "No source files yet.": "还没有源文件。",
  "Hotspots come from committed code:": "热点来自已提交的代码：",
  "Rank tests, docs and configuration too": "同时列出测试、文档和配置",
};

export const SENTENCES = {
};
