# The best model at each size, on the suite's binary and regression sets. FastSparse is an extra.
objective:
  - binarsity: {task: prediction, budget: 120}
dataset:
  - suite:
      max_rows: 15000
      set: [
        airfoil_self_noise, Amazon_employee_access, Another-Dataset-on-used-Fiat-500,
        bank-marketing, Bank_Customer_Churn, blood-transfusion-service-center, churn,
        coil2000_insurance_policies, concrete_compressive_strength, credit-g,
        credit_card_clients_default, customer_satisfaction_in_airline, diabetes,
        Diabetes130US, diamonds, E-CommereShippingData, Fitness_Club, Food_Delivery_Time,
        GiveMeSomeCredit, healthcare_insurance_expenses, heloc, houses,
        HR_Analytics_Job_Change_of_Data_Scientists, in_vehicle_coupon_recommendation,
        Is-this-a-good-customer, jm1, Marketing_Campaign, online_shoppers_intention,
        physiochemical_protein, polish_companies_bankruptcy, qsar-biodeg,
        QSAR_fish_toxicity, seismic-bumps, wine_quality,
      ]
solver:
  - binarsity: {max_jumps: [5, 10, 20, 40]}
  - fastsparse: {max_jumps: [5, 10, 20, 40]}
  - stumps: {max_jumps: [5, 10, 20, 40]}
  - constant
