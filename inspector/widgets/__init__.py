"""The notebook widget. Nothing else imports Jupyter's libraries."""
