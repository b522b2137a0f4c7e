{{ config(materialized='incremental') }}
select * from {{ ref('loans') }}
{% if is_incremental() %} where loan_id > (select max(loan_id) from {{ this }}) {% endif %}
