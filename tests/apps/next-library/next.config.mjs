export default { devIndicators: false, agentRules: false };
