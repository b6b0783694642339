"""The likelihood of prices seen at discrete times, with or without their variance."""
