from jhmc.estimators.likelihood.calendar.steps import time_of_day as time_of_day
