"""The report: one page that says whether, where and for whom the data is homophilous."""
