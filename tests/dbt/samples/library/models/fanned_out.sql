select l.*, f.amount from {{ ref('loans') }} l left join {{ source('raw', 'fines') }} f on f.loan_id = l.loan_id
