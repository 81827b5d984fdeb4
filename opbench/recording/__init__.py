"""Recording a model's operator calls, and replaying them. Only workers import its modules."""
