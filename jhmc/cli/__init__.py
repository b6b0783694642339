"""Arguments, progress, and errors as messages. Heavy imports happen inside commands."""
