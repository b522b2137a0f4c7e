{{ config(materialized='ephemeral') }}
select loan_id, sum(amount) as fined from {{ source('raw', 'fines') }} group by loan_id
