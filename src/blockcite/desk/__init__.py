"""The engines behind the SQL, document and sandbox tools. Each imports its library when used."""
