select * from {{ ref('loan_lines') }}
