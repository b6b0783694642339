"""Any table as text, Markdown, HTML or LaTeX. Whatever a user named stays text in each."""
