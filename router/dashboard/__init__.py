"""The Streamlit dashboard. It parses input and draws Traces."""
