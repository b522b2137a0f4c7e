select loan_id, amount from {{ source('raw', 'fines') }} where amount > 6
