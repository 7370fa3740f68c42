"""From an edit to a verdict: the plan, its probes, what is overheard, and the incidents."""
